revdarts_folder(TORCH USES data search_spaces reversible)
