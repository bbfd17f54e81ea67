-- A review file of format version 1. Every later release must open it as it is.
PRAGMA application_id = 1281511526;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE edits (position INTEGER PRIMARY KEY, edit TEXT NOT NULL);
INSERT INTO "edits" VALUES(0,'{"name":"Move","changes":[{"set":0,"objects":[[0,{"label":"cat","xywh":[20.0,30.0,20.0,40.0],"area":800.0,"score":1.0,"flags":24,"polygons":[[40.0,30.0,40.0,70.0,20.0,70.0,20.0,30.0]]},{"label":"cat","xywh":[25.0,30.0,20.0,40.0],"area":800.0,"score":1.0,"flags":24,"polygons":[[45.0,30.0,45.0,70.0,25.0,70.0,25.0,30.0]]}]]}]}');
INSERT INTO "edits" VALUES(1,'{"name":"Change class","changes":[{"set":0,"objects":[[1,{"label":"cat","xywh":[67.679492,31.339746,44.641016,37.320508],"area":799.999995,"score":1.0,"flags":24,"polygons":[[77.679492,31.339746,112.320508,51.339746,102.320508,68.660254,67.679492,48.660254]]},{"label":"dog","xywh":[67.679492,31.339746,44.641016,37.320508],"area":799.999995,"score":1.0,"flags":24,"polygons":[[77.679492,31.339746,112.320508,51.339746,102.320508,68.660254,67.679492,48.660254]]}]]}]}');
INSERT INTO "edits" VALUES(2,'{"name":"Move","changes":[{"set":0,"objects":[[2,{"label":"cat","xywh":[130.0,40.0,40.0,20.0],"area":800.0,"score":1.0,"flags":0},{"label":"cat","xywh":[130.0,45.0,40.0,20.0],"area":800.0,"score":1.0,"flags":0}]]}]}');
CREATE TABLE objects (set_number INTEGER, id INTEGER, object TEXT NOT NULL, PRIMARY KEY (set_number, id));
INSERT INTO "objects" VALUES(0,0,'{"image":"a.png","size":[200,100],"checksum":1845542607,"anchor":{"among":3,"place":0,"label":"cat","xywh":[20.0,30.0,20.0,40.0],"score":1.0,"rest":3495418253},"state":{"label":"cat","xywh":[25.0,30.0,20.0,40.0],"area":800.0,"score":1.0,"flags":24,"polygons":[[45.0,30.0,45.0,70.0,25.0,70.0,25.0,30.0]]}}');
INSERT INTO "objects" VALUES(0,1,'{"image":"a.png","size":[200,100],"checksum":1845542607,"anchor":{"among":3,"place":1,"label":"cat","xywh":[67.679492,31.339746,44.641016,37.320508],"score":1.0,"rest":2081026045},"state":{"label":"dog","xywh":[67.679492,31.339746,44.641016,37.320508],"area":799.999995,"score":1.0,"flags":24,"polygons":[[77.679492,31.339746,112.320508,51.339746,102.320508,68.660254,67.679492,48.660254]]}}');
INSERT INTO "objects" VALUES(0,2,'{"image":"a.png","size":[200,100],"checksum":1845542607,"anchor":{"among":3,"place":2,"label":"cat","xywh":[130.0,40.0,40.0,20.0],"score":1.0},"state":{"label":"cat","xywh":[130.0,45.0,40.0,20.0],"area":800.0,"score":1.0,"flags":0}}');
CREATE TABLE review (revision INTEGER NOT NULL, settings TEXT NOT NULL);
INSERT INTO "review" VALUES(4,'{"sources":[{"relative":"gt.xml","absolute":"/data/cvat-rotated/gt.xml"}],"places":{},"options":{"task":"masks","iou":0.5,"conf":0.25,"people":false},"sets":[{"name":"","held":{"checksum":1845542607,"edits":0,"taken_back":false}}],"pair":[0],"tuning":[]}');
COMMIT;
