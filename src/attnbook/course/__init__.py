"""What a lab's notebook calls. Most need only `Lab`."""

from attnbook.course.lab import Lab

__all__ = ["Lab"]
