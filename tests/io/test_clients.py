from skitter._io.clients import kafka_address


def test_a_kafka_login_means_tls_unless_the_url_says_otherwise():
    topic, config = kafka_address("kafka://me:a%2Fb@one:9092,two:9092/pages")
    assert (topic, config["bootstrap.servers"]) == ("pages", "one:9092,two:9092")
    assert (config["security.protocol"], config["sasl.password"]) == ("SASL_SSL", "a/b")
    _, config = kafka_address("kafka://me:x@one/pages?security.protocol=SASL_PLAINTEXT")
    assert config["security.protocol"] == "SASL_PLAINTEXT"
