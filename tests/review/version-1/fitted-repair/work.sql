-- A review file of format version 1. Every later release must open it as it is.
PRAGMA application_id = 1281511526;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE edits (position INTEGER PRIMARY KEY, edit TEXT NOT NULL);
INSERT INTO "edits" VALUES(0,'{"name":"Undo an offset of (38, 22) pixels","repair":{"method":"mismatch","argument":"Undo an offset of (38, 22) pixels","codes":["box-offset"],"pair":[0,1],"set":1}}');
INSERT INTO "edits" VALUES(1,'{"name":"Suppress predictions that overlap by more than IoU 0.05","repair":{"method":"suppression","argument":0.05,"codes":["suppression"],"pair":[0,1],"set":1}}');
INSERT INTO "edits" VALUES(2,'{"name":"Move","changes":[{"set":1,"objects":[[0,{"label":"cat","xywh":[127.5,77.5,26.0,19.0],"area":494.0,"score":1.0,"flags":4},{"label":"cat","xywh":[128.5,77.5,26.0,19.0],"area":494.0,"score":1.0,"flags":4}]]}]}');
CREATE TABLE objects (set_number INTEGER, id INTEGER, object TEXT NOT NULL, PRIMARY KEY (set_number, id));
INSERT INTO "objects" VALUES(1,0,'{"image":"1.png","size":[240,200],"checksum":71330895,"anchor":{"among":5,"place":0,"label":"cat","xywh":[165.5,99.5,26.0,19.0],"score":1.0},"state":{"label":"cat","xywh":[128.5,77.5,26.0,19.0],"area":494.0,"score":1.0,"flags":4}}');
CREATE TABLE review (revision INTEGER NOT NULL, settings TEXT NOT NULL);
INSERT INTO "review" VALUES(4,'{"sources":[{"relative":"gt.json","absolute":"/data/fitted-repair/gt.json"},{"relative":"pred.json","absolute":"/data/fitted-repair/pred.json"}],"places":{},"options":{"task":"boxes","iou":0.5,"conf":0.25,"people":false},"sets":[{"name":"","held":{"checksum":831044862,"edits":0,"taken_back":false}},{"name":"","held":{"checksum":71330895,"edits":0,"taken_back":false}}],"pair":[0,1],"tuning":["NMS at IoU 0.05"]}');
COMMIT;
