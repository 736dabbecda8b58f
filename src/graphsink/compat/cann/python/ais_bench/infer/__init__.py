"""Running a model on arrays (`interface`) and on files (`command`)."""
