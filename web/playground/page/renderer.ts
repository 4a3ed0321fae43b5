import * as three from "three";

const ZENITH = new three.Color("#2b7bd9");
const HORIZON = new three.Color("#dcebf7");
const SUN = new three.Vector3(0.6, 0.62, 0.5).normalize();
/** Half the width of the square round the camera that has shadows, in metres. */
const SHADOWED = 48;
const SHADOW_TEXELS = 4096;
/** The least field of view, in degrees. On an upright phone it is the width that decides. */
const VIEW = { high: 66, wide: 56 };

function sky(): three.Mesh {
  const material = new three.ShaderMaterial({
    side: three.BackSide,
    depthWrite: false,
    uniforms: { zenith: { value: ZENITH }, horizon: { value: HORIZON }, sun: { value: SUN } },
    vertexShader: `
      varying vec3 way;
      void main() {
        way = position;
        gl_Position = (projectionMatrix * vec4(mat3(viewMatrix) * position, 1.0)).xyww;
      }`,
    fragmentShader: `
      uniform vec3 zenith, horizon, sun;
      varying vec3 way;
      float speck(vec2 at) {
        return fract(sin(dot(at, vec2(41.3, 289.1))) * 45758.5);
      }
      float wisp(vec2 at) {
        vec2 cell = floor(at), part = smoothstep(0.0, 1.0, at - cell), next = vec2(0.0, 1.0);
        vec2 low = vec2(speck(cell), speck(cell + next)), high = vec2(speck(cell + next.yx), speck(cell + 1.0));
        vec2 across = mix(low, high, part.x);
        return mix(across.x, across.y, part.y);
      }
      void main() {
        vec3 ray = normalize(way);
        float glare = max(dot(ray, sun), 0.0);
        vec3 colour = mix(horizon, zenith, 1.0 - exp(-5.5 * max(ray.y, 0.0)));
        vec2 at = 2.2 * ray.xz / (abs(ray.y) + 0.18) + 40.0;
        float cloud = 0.55 * wisp(at) + 0.27 * wisp(2.3 * at) + 0.12 * wisp(5.1 * at) + 0.06 * wisp(11.0 * at);
        colour = mix(colour, vec3(1.0), 0.8 * smoothstep(0.52, 0.8, cloud) * smoothstep(0.0, 0.15, ray.y));
        gl_FragColor = vec4(colour + vec3(1.0, 0.8, 0.5) * (0.3 * pow(glare, 12.0) + pow(glare, 900.0)), 1.0);
        #include <colorspace_fragment>
      }`,
  });
  const dome = new three.Mesh(new three.IcosahedronGeometry(1, 2), material);
  // After the level, so that it costs nothing where that hides it.
  return Object.assign(dome, { frustumCulled: false, renderOrder: 1 });
}

/** Whether the browser would draw on the processor. */
function lacksGraphicsCard(): boolean {
  const context = document.createElement("canvas").getContext("webgl2", { failIfMajorPerformanceCaveat: true });
  const info = context?.getExtension("WEBGL_debug_renderer_info");
  const name = info ? String(context?.getParameter(info.UNMASKED_RENDERER_WEBGL)) : "";
  context?.getExtension("WEBGL_lose_context")?.loseContext();
  return !context || /swiftshader|llvmpipe|software/i.test(name);
}

/**
 * Takes an object out of the scene, and frees its geometry. Its materials are left to the garbage
 * collector: disposing of the last of a kind deletes its shader, and compiling that again is a hitch.
 */
export function discard(object: three.Object3D): void {
  object.removeFromParent().traverse((part) => {
    if (part instanceof three.Mesh || part instanceof three.Line) (part as three.Mesh).geometry.dispose();
  });
}

/** The renderer, the camera, the sky and the light. */
export class Renderer {
  readonly scene = new three.Scene();
  readonly camera = new three.PerspectiveCamera(VIEW.high, 1, 0.08, 2000);
  readonly #renderer: three.WebGLRenderer;
  readonly #gl: WebGL2RenderingContext;
  /** One for each frame that the graphics card has yet to finish. */
  readonly #fences: WebGLSync[] = [];
  readonly #mostWaiting: number;
  readonly #sun = new three.DirectionalLight("#fff1dc", 2.9);

  /** `quality` is `low` or `high`, and anything else chooses by the graphics card. */
  constructor(canvas: HTMLCanvasElement, quality: string | null) {
    const slow = lacksGraphicsCard();
    const low = quality === "low" || (quality !== "high" && slow);
    this.#mostWaiting = slow ? 1 : 3;
    this.#renderer = new three.WebGLRenderer({ canvas, antialias: !low, powerPreference: "high-performance" });
    this.#gl = this.#renderer.getContext() as WebGL2RenderingContext;
    this.#renderer.toneMapping = three.NeutralToneMapping;
    this.#renderer.shadowMap.enabled = this.#sun.castShadow = !low;
    const { shadow } = this.#sun;
    shadow.mapSize.setScalar(SHADOW_TEXELS);
    Object.assign(shadow, { bias: -0.0003, normalBias: 0.04, radius: 2, intensity: 0.8 });
    Object.assign(shadow.camera, { left: -SHADOWED, right: SHADOWED, top: SHADOWED, bottom: -SHADOWED, far: 240 });
    this.scene.fog = new three.FogExp2(HORIZON, 0.0045);
    this.scene.add(sky(), this.camera, this.#sun, this.#sun.target, new three.HemisphereLight("#c4dbff", "#b4bccc", 1.75));

    const fit = () => {
      this.#renderer.setPixelRatio(low ? 0.5 : Math.min(devicePixelRatio, 2));
      this.#renderer.setSize(innerWidth, innerHeight, false);
      this.camera.aspect = innerWidth / innerHeight;
      const { degToRad, radToDeg } = three.MathUtils;
      this.camera.fov = Math.max(VIEW.high, 2 * radToDeg(Math.atan(Math.tan(degToRad(VIEW.wide / 2)) / this.camera.aspect)));
      this.camera.updateProjectionMatrix();
    };
    addEventListener("resize", fit);
    fit();
  }

  /** Where a point is on the page, in pixels, unless it is behind the camera. */
  project(point: three.Vector3): { x: number; y: number } | undefined {
    const { x, y, z } = point.clone().project(this.camera);
    return Math.abs(z) < 1 ? { x: ((1 + x) / 2) * innerWidth, y: ((1 - y) / 2) * innerHeight } : undefined;
  }

  /**
   * Whether the graphics card has caught up. Once too many frames wait for it, the browser blocks
   * the page's thread, and the network's ticks with it.
   */
  isReady(): boolean {
    const gl = this.#gl;
    for (let oldest; (oldest = this.#fences[0]) && gl.clientWaitSync(oldest, 0, 0) !== gl.TIMEOUT_EXPIRED; ) {
      gl.deleteSync(oldest);
      this.#fences.shift();
    }
    return this.#fences.length < this.#mostWaiting;
  }

  render(): void {
    // The shadows follow the camera in whole texels, or their edges would crawl.
    const toWorld = new three.Quaternion().setFromRotationMatrix(
      new three.Matrix4().lookAt(SUN, new three.Vector3(), three.Object3D.DEFAULT_UP),
    );
    const texel = (2 * SHADOWED) / SHADOW_TEXELS;
    const centre = this.camera.localToWorld(this.#sun.target.position.set(0, 0, -SHADOWED / 2));
    centre.applyQuaternion(toWorld.clone().invert()).divideScalar(texel).round().multiplyScalar(texel);
    this.#sun.position.copy(centre.applyQuaternion(toWorld)).addScaledVector(SUN, 120);
    this.#renderer.render(this.scene, this.camera);
    const fence = this.#gl.fenceSync(this.#gl.SYNC_GPU_COMMANDS_COMPLETE, 0);
    if (fence) this.#fences.push(fence);
  }
}
