# The file's path below variables/ is the path of the Variable. The job web may read it with no policy.
currency: 'EUR'
