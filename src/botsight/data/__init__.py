"""The data side: raw folders to a split data set. Nothing here imports torch or Ultralytics."""
