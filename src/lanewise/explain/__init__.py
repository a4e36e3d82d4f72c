"""`lanewise explain`: a page that shows a function pass by pass."""
