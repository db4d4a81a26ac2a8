version: v1
hold: {path: spec.rayClusterConfig.suspend}
elastic: true
embed: {kind: rayclusters.ray.io, path: spec.rayClusterConfig}
progress:
  # KubeRay 1.1 has no conditions.
  ready: "'Ready' in conditions || !has(object.status.conditions) && object.status.serviceStatus == 'Running'"
  # KubeRay removes the clusters of such a service, and never makes another.
  failed: object.status.conditions.exists(c, c.type == 'Ready' && c.reason == 'InitializingTimeout')
  message: object.status.conditions.filter(c, c.type == 'Ready')[0].message
refusals:
  - when: "!object.metadata.name.matches('^[a-z]([-a-z0-9]{0,45}[a-z0-9])?$')"
    field: metadata.name
    message: KubeRay needs a name of at most 47 lower-case letters, digits and '-', which starts with a letter
  - when: >-
      cel.bind(timeout, object.metadata.?annotations[?'ray.io/initializing-timeout'].orValue(''),
        timeout != '' && !(timeout.matches('^[+]?([0-9]+|([0-9]*[.]?[0-9]*(ns|us|µs|ms|s|m|h))+)$') && timeout.matches('[1-9]')))
    field: metadata.annotations
    message: ray.io/initializing-timeout must be a time above zero, such as 30m, or a number of seconds
  - when: object.spec.?rayClusterConfig.?headGroupSpec.?headService.?metadata.?name.orValue('') != ''
    field: spec.rayClusterConfig.headGroupSpec.headService.metadata.name
    message: KubeRay names the head Service of each of a RayService's clusters itself; remove the field
dispatch:
  managedBy: spec.managedBy
  operator: ray.io/kuberay-operator
  # Kueue holds a service by the inner field alone, and would never lift this one.
  remove: [spec.suspend]
  follow: [spec.serveConfigV2]
