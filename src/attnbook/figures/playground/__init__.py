"""The views of a translation, which the site's playground, the chapters and notebooks share.

model/ is the shipped models in JavaScript, views/ draws what they did, and page/ joins the two.
The Python here records a run in the form that model/ gives, so the views draw either.
"""
