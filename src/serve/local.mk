# This folder's files.
