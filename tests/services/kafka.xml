<project xmlns="http://maven.apache.org/POM/4.0.0">
  <!-- A Kafka broker and what it needs. -->
  <modelVersion>4.0.0</modelVersion>
  <groupId>lochan</groupId>
  <artifactId>kafka-broker</artifactId>
  <version>1</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.kafka</groupId>
      <artifactId>kafka_2.13</artifactId>
      <version>3.9.1</version>
    </dependency>
  </dependencies>
</project>
