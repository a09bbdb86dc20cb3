// Calls the gateway with nothing but Java 11 or later. In a real program, let your JSON library write and read the bodies.
//   VERIMUX_KEY=vmx_... java examples/VerifyClient.java NAME ID_NUMBER
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.time.Duration;
import java.util.stream.Collectors;

public class VerifyClient {
  static final String GATEWAY = System.getenv().getOrDefault("VERIMUX_URL", "http://127.0.0.1:8421");
  static final HttpClient CLIENT = HttpClient.newHttpClient();

  public static void main(String[] args) throws Exception {
    var json = "{\"product\":\"id_2\",\"name\":" + quote(args[0]) + ",\"idNumber\":" + quote(args[1]) + "}";
    var request = HttpRequest.newBuilder(URI.create(GATEWAY + "/v1/verify"))
        .header("Authorization", "Bearer " + System.getenv("VERIMUX_KEY"))
        .header("Content-Type", "application/json")
        .timeout(Duration.ofSeconds(15))
        .POST(BodyPublishers.ofString(json))
        .build();
    var response = CLIENT.send(request, BodyHandlers.ofString());
    // Only a 200 says anything about the person.
    if (response.statusCode() != 200) throw new IllegalStateException(response.body());
    System.out.println(response.body());
  }

  /** A JSON string with every character escaped. */
  static String quote(String text) {
    return text.chars().mapToObj(unit -> String.format("\\u%04x", unit)).collect(Collectors.joining("", "\"", "\""));
  }
}
