"""Models, training and quantisation."""

# Fewer people than this say too little of the next one to act on.
LEAST_PEOPLE = 8
