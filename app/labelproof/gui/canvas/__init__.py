"""The picture with its overlay, and the tools that edit on it."""
