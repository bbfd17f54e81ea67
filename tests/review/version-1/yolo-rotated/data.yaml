names: [cat, dog]
task: obb
val: images
