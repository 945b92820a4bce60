"""From rows of ids to a numbered graph in blocks. Written once, as steps, so every engine cleans alike."""
