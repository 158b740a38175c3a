"""Models and how they are asked. A new back end gets a line in `loading.BACK_ENDS`."""
