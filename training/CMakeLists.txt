revdarts_folder(TORCH USES inference PUBLIC nlohmann_json::nlohmann_json)
