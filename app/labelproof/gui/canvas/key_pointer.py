from labelproof.gui.canvas.pane import KeyPointer

__all__ = ["KeyPointer"]
