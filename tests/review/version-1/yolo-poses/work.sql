-- A review file of format version 1. Every later release must open it as it is.
PRAGMA application_id = 1281511526;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE edits (position INTEGER PRIMARY KEY, edit TEXT NOT NULL);
INSERT INTO "edits" VALUES(0,'{"name":"Move","changes":[{"set":0,"objects":[[0,{"label":"dgo","xywh":[20.0,10.0,40.0,20.0],"area":800.0,"score":1.0,"flags":0},{"label":"dgo","xywh":[30.0,10.0,40.0,20.0],"area":800.0,"score":1.0,"flags":0}]]}]}');
INSERT INTO "edits" VALUES(1,'{"name":"Delete","changes":[{"set":0,"objects":[[2,{"label":"cat","xywh":[150.0,15.0,20.0,10.0],"area":200.0,"score":1.0,"flags":0},{"label":"cat","xywh":[150.0,15.0,20.0,10.0],"area":200.0,"score":1.0,"flags":32}]]}]}');
INSERT INTO "edits" VALUES(2,'{"name":"Move","changes":[{"set":0,"objects":[[1,{"label":"dgo","xywh":[80.0,40.0,40.0,20.0],"area":800.0,"score":1.0,"flags":0},{"label":"dgo","xywh":[100.0,40.0,40.0,20.0],"area":800.0,"score":1.0,"flags":0}]]}]}');
CREATE TABLE objects (set_number INTEGER, id INTEGER, object TEXT NOT NULL, PRIMARY KEY (set_number, id));
INSERT INTO "objects" VALUES(0,0,'{"image":"a.png","size":[200,100],"checksum":1227447531,"anchor":{"among":2,"place":0,"label":"dgo","xywh":[30.0,10.0,40.0,20.0],"score":1.0}}');
INSERT INTO "objects" VALUES(0,2,'{"image":"a.png","size":[200,100],"checksum":1227447531,"anchor":{"among":2}}');
INSERT INTO "objects" VALUES(0,1,'{"image":"a.png","size":[200,100],"checksum":1227447531,"anchor":{"among":2,"place":1,"label":"dgo","xywh":[80.0,40.0,40.0,20.0],"score":1.0},"state":{"label":"dgo","xywh":[100.0,40.0,40.0,20.0],"area":800.0,"score":1.0,"flags":0}}');
CREATE TABLE review (revision INTEGER NOT NULL, settings TEXT NOT NULL);
INSERT INTO "review" VALUES(6,'{"sources":[{"relative":"data.yaml","absolute":"/data/yolo-poses/data.yaml"}],"places":{},"options":{"task":"boxes","iou":0.5,"conf":0.25,"people":false},"sets":[{"name":"","held":{"checksum":1227447531,"edits":2,"taken_back":false}}],"pair":[0],"tuning":[]}');
COMMIT;
