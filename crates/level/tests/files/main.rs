//! Level files as people export them, whole and broken.

mod damage;
mod gltf;
mod gltf_refusals;
mod obj;
mod sample;
