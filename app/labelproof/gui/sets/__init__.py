"""Side panels about several sets: two models, or a team of annotators."""
