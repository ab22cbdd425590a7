# All nodes of a sandbox share one machine. `$(KCC_DIR)/../../host` is a node's own `/` there, so the commands
# start in it, and nginx.conf names everything relative to it.
apiVersion: nodeconfig.dev/v1alpha1
kind: ConfigStream
metadata: {name: nginx}
spec:
  check:
    command: [env, -C, "$(KCC_DIR)/../../host", nginx, -t, -q, -p, ., -e, stderr, -c, "$(KCC_STAGE)/nginx.conf"]
  onChange:
    - signal: {name: SIGHUP, pidFile: /run/nginx.pid, hostOnly: true}
  health:
    exec:
      command: [env, -C, "$(KCC_DIR)/../../host", curl, -fsS, --noproxy, "*", --unix-socket, run/nginx.sock, "http://localhost/"]
    # The first request may still be answered from the old config.
    stableFor: 1s
    timeout: 3s
  rollout: {maxUnavailable: 2}
---
apiVersion: nodeconfig.dev/v1alpha1
kind: NodeFileSet
metadata: {name: nginx}
spec:
  stream: nginx
  config:
    files:
      nginx.conf:
        path: /etc/nginx/nginx.conf
        content: |
          pid run/nginx.pid;
          error_log run/nginx.log notice;
          events {}
          http {
            access_log off;
            client_body_temp_path run/temp;
            fastcgi_temp_path run/temp;
            proxy_temp_path run/temp;
            scgi_temp_path run/temp;
            uwsgi_temp_path run/temp;
            server {
              listen unix:run/nginx.sock;
              include site.conf;
            }
          }
      site.conf:
        path: /etc/nginx/site.conf
        template: true
        content: |
          return 200 "one";
