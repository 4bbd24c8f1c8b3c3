"""Running a course: from the download of submissions to the gradebook, handouts and exports."""
