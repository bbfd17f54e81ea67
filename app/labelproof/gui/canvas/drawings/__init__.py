"""How each task is drawn and edited. A module has a `DRAWING`, which `Task.drawing` names."""
