-- A review file of format version 1. Every later release must open it as it is.
PRAGMA application_id = 1281511526;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE edits (position INTEGER PRIMARY KEY, edit TEXT NOT NULL);
INSERT INTO "edits" VALUES(0,'{"name":"Delete","changes":[{"set":0,"objects":[[0,{"label":"cat","xywh":[10.0,10.0,50.0,50.0],"area":2500.0,"score":1.0,"flags":0},{"label":"cat","xywh":[10.0,10.0,50.0,50.0],"area":2500.0,"score":1.0,"flags":32}]]}]}');
INSERT INTO "edits" VALUES(1,'{"name":"Crowd flag","changes":[{"set":0,"objects":[[1,{"label":"cat","xywh":[70.0,10.0,50.0,50.0],"area":2500.0,"score":1.0,"flags":0},{"label":"cat","xywh":[70.0,10.0,50.0,50.0],"area":2500.0,"score":1.0,"flags":1}]]}]}');
INSERT INTO "edits" VALUES(2,'{"name":"Move","changes":[{"set":0,"objects":[[2,{"label":"cat","xywh":[130.0,10.0,50.0,50.0],"area":2500.0,"score":1.0,"flags":0},{"label":"cat","xywh":[131.0,10.0,50.0,50.0],"area":2500.0,"score":1.0,"flags":0}]]}]}');
CREATE TABLE objects (set_number INTEGER, id INTEGER, object TEXT NOT NULL, PRIMARY KEY (set_number, id));
INSERT INTO "objects" VALUES(0,0,'{"image":"1.png","size":[240,200],"checksum":1871151568,"anchor":{"among":3,"place":0,"label":"cat","xywh":[10.0,10.0,50.0,50.0],"score":1.0},"state":{"label":"cat","xywh":[10.0,10.0,50.0,50.0],"area":2500.0,"score":1.0,"flags":32}}');
INSERT INTO "objects" VALUES(0,1,'{"image":"1.png","size":[240,200],"checksum":1871151568,"anchor":{"among":3,"place":1,"label":"cat","xywh":[70.0,10.0,50.0,50.0],"score":1.0},"state":{"label":"cat","xywh":[70.0,10.0,50.0,50.0],"area":2500.0,"score":1.0,"flags":1}}');
INSERT INTO "objects" VALUES(0,2,'{"image":"1.png","size":[240,200],"checksum":1871151568,"anchor":{"among":3,"place":2,"label":"cat","xywh":[130.0,10.0,50.0,50.0],"score":1.0},"state":{"label":"cat","xywh":[131.0,10.0,50.0,50.0],"area":2500.0,"score":1.0,"flags":0}}');
CREATE TABLE review (revision INTEGER NOT NULL, settings TEXT NOT NULL);
INSERT INTO "review" VALUES(5,'{"sources":[{"relative":"gt.json","absolute":"/data/saved-copy/gt.json"}],"places":{},"options":{"task":"boxes","iou":0.5,"conf":0.25,"people":false},"sets":[{"name":"","held":{"checksum":1871151568,"edits":0,"taken_back":false},"copy":{"place":{"relative":"copy","absolute":"/data/saved-copy/copy"},"format":"voc","losses":["Pascal VOC has no crowd flag, so such objects become ordinary objects (1 object).","Pascal VOC has no class numbers, so predictions that give only numbers will need a class list (2 classes)."],"held":{"checksum":792605669,"edits":2,"taken_back":false}}}],"pair":[0],"tuning":[]}');
COMMIT;
