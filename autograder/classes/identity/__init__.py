"""Where a person is identified. No other code decides whether two names or ids mean the same student.

person     a name with its keys
names      how alike two spellings of a name are
roster     the one index of people, with the rules for keys; it finds whom an id means that an instructor typed
matching   weighs a person's keys and name against a class list
seating    gives each student one hand-in, by those matches and their group
joining    follows a student from one assignment to the next, and from one run to the next
"""
