"""Writing a set afresh in any format, and telling beforehand what that would lose."""
