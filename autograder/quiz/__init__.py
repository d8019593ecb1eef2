"""`gradework quiz`: a paper for each student about their own code, and its marking. `hwkit.core.quiz` makes the items.

command     the stages of both runs
setting     in a judge: chooses the questions, and makes one submission's items
papers      gives each student their items, a version and its key
sheet       how much room a paper takes in print
record      quiz.json and marked.json
responses   reads the answers, and marks them
pages       papers.html, key.html and results.html
"""
