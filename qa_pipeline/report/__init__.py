"""Views of a decision. They render and never compute."""
