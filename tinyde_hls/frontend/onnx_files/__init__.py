"""Importing ONNX files, and exporting an ensemble as one."""
