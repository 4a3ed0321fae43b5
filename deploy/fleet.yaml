# docs/fleet.md explains these figures, and says what has not been run on a cluster.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: foretick
spec:
  replicas: 2
  scheduling: Packed
  template:
    spec:
      ports:
        - name: game
          portPolicy: Dynamic
          containerPort: 4000
          # The WebSocket gets the same port of the node, over TCP.
          protocol: TCPUDP
      # SIGTERM drains the server, so a node may be drained too.
      eviction:
        safe: Always
      health:
        # Pings begin when the level has been loaded.
        initialDelaySeconds: 30
        periodSeconds: 5
        failureThreshold: 3
      counters:
        players:
          count: 0
          capacity: 64
      template:
        metadata:
          annotations:
            prometheus.io/scrape: "true"
            prometheus.io/port: "9100"
        spec:
          # Over 20 s longer than the drain, so that saves and recordings end before SIGKILL.
          terminationGracePeriodSeconds: 600
          # A Service named foretick-... would otherwise add variables that look like settings.
          enableServiceLinks: false
          containers:
            - name: foretick
              # Push the image of deploy/Dockerfile to your registry, and name it here.
              image: foretick-server:0.1.0
              env:
                - { name: FORETICK_TOKEN_PUBLIC_KEY_FILE, value: /etc/foretick/token.pub }
                - { name: FORETICK_WEBSOCKET, value: "0.0.0.0:4000" }
                - { name: FORETICK_MAX_PLAYERS, value: "64" }
                - { name: FORETICK_DRAIN, value: "575" }
              resources:
                # A CPU limit would throttle the server in the middle of a tick.
                requests: { cpu: 300m, memory: 128Mi }
                limits: { memory: 512Mi }
              securityContext:
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
                capabilities: { drop: [ALL] }
              volumeMounts:
                - { name: token-key, mountPath: /etc/foretick, readOnly: true }
          volumes:
            - name: token-key
              configMap: { name: foretick-token-key }
---
apiVersion: autoscaling.agones.dev/v1
kind: FleetAutoscaler
metadata:
  name: foretick
spec:
  fleetName: foretick
  policy:
    type: Buffer
    buffer:
      bufferSize: 10%
      minReplicas: 2
      maxReplicas: 20
