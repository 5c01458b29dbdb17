revdarts_folder(USES support)
