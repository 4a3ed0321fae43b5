//! Level files as people export them, whole and broken.

mod compressed;
mod damage;
mod gltf;
mod gltf_refusals;
mod obj;
mod sample;
mod selection;
