exports_files(["mprun"])
