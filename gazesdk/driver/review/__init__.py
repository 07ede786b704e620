"""Pages for people: a report on each trip, and an index of many."""
