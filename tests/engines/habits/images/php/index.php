<?php
session_start();
if (isset($_FILES["file"]))
	move_uploaded_file($_FILES["file"]["tmp_name"], "uploads/file") or die("not saved");
echo "visit ", $_SESSION["visits"] = ($_SESSION["visits"] ?? 0) + 1;
