terraform {
  required_providers {
    kubernetes = { source = "registry.terraform.io/hashicorp/kubernetes" }
  }
}

# The provider finds the cluster through KUBE_CONFIG_PATH.
provider "kubernetes" {}

variable "replicas" { type = number }

resource "kubernetes_namespace_v1" "shop" {
  metadata { name = "shop" }
}

resource "kubernetes_manifest" "web" {
  manifest = {
    apiVersion = "apps/v1"
    kind       = "Deployment"
    metadata   = { name = "web", namespace = kubernetes_namespace_v1.shop.id }
    spec = {
      replicas = var.replicas
      selector = { matchLabels = { app = "web" } }
      strategy = { rollingUpdate = { maxSurge = 1, maxUnavailable = "25%" } }
      template = {
        metadata = { labels = { app = "web" } }
        spec     = { containers = [{ name = "web", image = "web:1", resources = { requests = { cpu = "100m" } } }] }
      }
    }
  }
  wait { rollout = true }
}

resource "kubernetes_manifest" "site" {
  manifest = {
    apiVersion = "example.com/v1"
    kind       = "Site"
    metadata   = { name = "site", namespace = kubernetes_namespace_v1.shop.id }
    spec       = { replicas = var.replicas }
  }
}
