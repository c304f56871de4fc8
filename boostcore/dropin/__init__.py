"""The alias, under which an unchanged program's imports of other libraries give our faces.

Nothing here imports NumPy or a face until the program asks for one of those libraries.
"""
