from attnbook.cli import program

program()
