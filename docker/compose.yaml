services:
  engaged:
    build: {context: .., dockerfile: docker/Dockerfile}
    # On the host's own loopback, so nothing is published and no other machine can connect.
    network_mode: host
    devices:
      - /dev/snd
      - /dev/video0  # Remove this line if there is no camera.
    group_add: [audio, video]
    # Recordings and the face tracker's files. For settings of your own, mount them and add -c.
    volumes: ["data:/data"]
    command: [run]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  data:
