"""Saving a source without a review."""


def losses_of(source, objects, classes):
    return source.pending(objects, classes).losses


def save_source(source, objects, classes):
    return source.pending(objects, classes).checked(source.path).write()
