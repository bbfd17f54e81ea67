"""Reports of a review's figures and errors. `writing.write_report` is the way in."""
