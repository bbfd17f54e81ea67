-- A review file of format version 1. Every later release must open it as it is.
PRAGMA application_id = 1281511526;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE edits (position INTEGER PRIMARY KEY, edit TEXT NOT NULL);
INSERT INTO "edits" VALUES(0,'{"name":"Delete","changes":[{"set":0,"objects":[[2,{"label":"cat","xywh":[130.0,10.0,40.0,40.0],"area":800.0,"score":1.0,"flags":24,"polygons":[[150.0,10.0,170.0,30.0,150.0,50.0,130.0,30.0]]},{"label":"cat","xywh":[130.0,10.0,40.0,40.0],"area":800.0,"score":1.0,"flags":56,"polygons":[[150.0,10.0,170.0,30.0,150.0,50.0,130.0,30.0]]}]]}]}');
INSERT INTO "edits" VALUES(1,'{"name":"Move","changes":[{"set":0,"objects":[[0,{"label":"cat","xywh":[10.0,10.0,40.0,40.0],"area":800.0,"score":1.0,"flags":24,"polygons":[[30.0,10.0,50.0,30.0,30.0,50.0,10.0,30.0]]},{"label":"cat","xywh":[20.0,10.0,40.0,40.0],"area":800.0,"score":1.0,"flags":24,"polygons":[[40.0,10.0,60.0,30.0,40.0,50.0,20.0,30.0]]}]]}]}');
INSERT INTO "edits" VALUES(2,'{"name":"Change class","changes":[{"set":0,"objects":[[1,{"label":"cat","xywh":[70.0,10.0,40.0,40.0],"area":800.0,"score":1.0,"flags":24,"polygons":[[90.0,10.0,110.0,30.0,90.0,50.0,70.0,30.0]]},{"label":"dog","xywh":[70.0,10.0,40.0,40.0],"area":800.0,"score":1.0,"flags":24,"polygons":[[90.0,10.0,110.0,30.0,90.0,50.0,70.0,30.0]]}]]}]}');
INSERT INTO "edits" VALUES(3,'{"name":"Comment","marks":[{"type":"note","set":0,"id":1,"against":0,"seed":-1,"verdict":null,"comment":"turned"}]}');
CREATE TABLE objects (set_number INTEGER, id INTEGER, object TEXT NOT NULL, PRIMARY KEY (set_number, id));
INSERT INTO "objects" VALUES(0,2,'{"image":"a.png","size":[200,100],"checksum":1649898340,"anchor":{"among":2}}');
INSERT INTO "objects" VALUES(0,0,'{"image":"a.png","size":[200,100],"checksum":1649898340,"anchor":{"among":2,"place":0,"label":"cat","xywh":[10.0,10.0,40.0,40.0],"score":1.0,"rest":711066823},"state":{"label":"cat","xywh":[20.0,10.0,40.0,40.0],"area":800.0,"score":1.0,"flags":24,"polygons":[[40.0,10.0,60.0,30.0,40.0,50.0,20.0,30.0]]}}');
INSERT INTO "objects" VALUES(0,1,'{"image":"a.png","size":[200,100],"checksum":1649898340,"anchor":{"among":2,"place":1,"label":"cat","xywh":[70.0,10.0,40.0,40.0],"score":1.0,"rest":758067339},"state":{"label":"dog","xywh":[70.0,10.0,40.0,40.0],"area":800.0,"score":1.0,"flags":24,"polygons":[[90.0,10.0,110.0,30.0,90.0,50.0,70.0,30.0]]}}');
CREATE TABLE review (revision INTEGER NOT NULL, settings TEXT NOT NULL);
INSERT INTO "review" VALUES(7,'{"sources":[{"relative":"data.yaml","absolute":"/data/yolo-rotated/data.yaml"}],"places":{},"options":{"task":"masks","iou":0.5,"conf":0.25,"people":false},"sets":[{"name":"","held":{"checksum":1649898340,"edits":1,"taken_back":false}}],"pair":[0],"tuning":[]}');
COMMIT;
