"""Optional checks by a second model: is an answer equivalent, and is it supported?"""
