import java.nio.file.*;
import java.util.logging.*;

class Main {
	public static void main(String[] arguments) throws Exception {
		Files.createDirectories(Path.of("logs"));
		var file = new FileHandler("logs/app.log", true);
		file.setFormatter(new SimpleFormatter());
		Logger.getGlobal().addHandler(file);
		Logger.getGlobal().info("started");
	}
}
