-- A review file of format version 1. Every later release must open it as it is.
PRAGMA application_id = 1281511526;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE edits (position INTEGER PRIMARY KEY, edit TEXT NOT NULL);
INSERT INTO "edits" VALUES(0,'{"name":"Move","changes":[{"set":0,"objects":[[0,{"label":"cat","xywh":[10.0,40.0,40.0,20.0],"area":800.0,"score":1.0,"flags":0},{"label":"cat","xywh":[15.0,40.0,40.0,20.0],"area":800.0,"score":1.0,"flags":0}]]}]}');
INSERT INTO "edits" VALUES(1,'{"name":"Resize","changes":[{"set":0,"objects":[[1,{"label":"cat","xywh":[70.0,40.0,40.0,20.0],"area":800.0,"score":1.0,"flags":0},{"label":"cat","xywh":[70.0,40.0,60.0,20.0],"area":1200.0,"score":1.0,"flags":0}]]}]}');
CREATE TABLE objects (set_number INTEGER, id INTEGER, object TEXT NOT NULL, PRIMARY KEY (set_number, id));
INSERT INTO "objects" VALUES(0,0,'{"image":"1.png","size":[240,200],"checksum":374566992,"anchor":{"among":2,"place":0,"label":"cat","xywh":[10.0,40.0,40.0,20.0],"score":1.0},"state":{"label":"cat","xywh":[15.0,40.0,40.0,20.0],"area":800.0,"score":1.0,"flags":0}}');
INSERT INTO "objects" VALUES(0,1,'{"image":"1.png","size":[240,200],"checksum":374566992,"anchor":{"among":2,"place":1,"label":"cat","xywh":[70.0,40.0,40.0,20.0],"score":1.0},"state":{"label":"cat","xywh":[70.0,40.0,60.0,20.0],"area":1200.0,"score":1.0,"flags":0}}');
CREATE TABLE review (revision INTEGER NOT NULL, settings TEXT NOT NULL);
INSERT INTO "review" VALUES(3,'{"sources":[{"relative":"gt.json","absolute":"/data/coco-rotated/gt.json"}],"places":{},"options":{"task":"boxes","iou":0.5,"conf":0.25,"people":false},"sets":[{"name":"","held":{"checksum":374566992,"edits":0,"taken_back":false}}],"pair":[0],"tuning":[]}');
COMMIT;
