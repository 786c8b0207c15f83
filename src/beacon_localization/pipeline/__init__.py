"""The stages between messages and estimates. The nodes and the bag commands run the same ones."""
