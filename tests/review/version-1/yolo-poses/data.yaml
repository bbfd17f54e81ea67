names: [cat, dgo]
kpt_shape: [1, 3]
val: images
