"""Reading and writing pictures, masks, flow and labels. A file that cannot be read is an `InputError`."""
