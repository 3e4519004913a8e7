"""Locking and building what a system needs beside its folder: packages and hub models."""
