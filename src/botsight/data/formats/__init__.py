"""One reader a label format, each from bytes to an `Annotation`."""
